from enose_cli.main import main

main()
