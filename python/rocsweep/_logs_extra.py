"""The error for a library of the `logs` extra that is not installed."""


def missing_extra(error: ModuleNotFoundError) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"Files, `where` and the command line need {error.name}, which is not installed. "
        'In rocsweep\'s source folder, run: pip install ".[logs]"',
        name=error.name,
    )
