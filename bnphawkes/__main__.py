"""`python -m bnphawkes`."""

from bnphawkes.cli import main

main()
