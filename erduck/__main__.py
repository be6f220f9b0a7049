from erduck.shell.command import main

main()
