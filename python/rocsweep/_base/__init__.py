"""What every layer needs: errors, checks of options, optional libraries and the budget."""
