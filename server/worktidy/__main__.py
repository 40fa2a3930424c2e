from worktidy.cli import main

main()
