from prefixlab.cli import main

main()
