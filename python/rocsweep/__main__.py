from rocsweep.cli import main

main()
