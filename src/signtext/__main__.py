from signtext.cli import main

main()
