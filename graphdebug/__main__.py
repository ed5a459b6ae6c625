import sys

from graphdebug.cli import main

sys.exit(main())
