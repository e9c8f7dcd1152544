from mtfarm.cli import main

main()
