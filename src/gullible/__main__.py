from gullible.cli import main

main()
