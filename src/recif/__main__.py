from recif.cli.main import main

main()
