from hannan.cli import main

main()
