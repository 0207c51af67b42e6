from rfinput.cli import main

raise SystemExit(main())
