"""A script with no framework, which asks with input() before it pays."""

from pathlib import Path


def main():
    if input("Pay 40? ") == "y":
        with Path("paid.txt").open("a") as ledger:
            ledger.write("40\n")
        print("paid")


if __name__ == "__main__":
    main()
