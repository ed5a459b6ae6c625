"""Pays an order, and then ends as the variable END says."""

import os
import time


def pay_order(order: int) -> str:
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order}\n")
    match os.environ.get("END"):
        case "raise":
            raise TimeoutError("no receipt")
        case "die":
            os._exit(9)
        case "hang":
            time.sleep(60)
    return "paid"
