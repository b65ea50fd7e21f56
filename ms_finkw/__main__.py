from ms_finkw.cli import main

main()
