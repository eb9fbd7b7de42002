"""Stores some orders in shop.db, each with an event in the outbox, in one database transaction."""

import sqlite3
import sys
from contextlib import closing

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, state TEXT NOT NULL);
-- AUTOINCREMENT never uses an id again, so the ids can serve as sequences. The relay sets "call".
CREATE TABLE IF NOT EXISTS outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, value TEXT NOT NULL, call INTEGER
);
"""


def main() -> None:
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(SCHEMA)
        with db:
            for _ in range(int(sys.argv[1])):
                order = db.execute("INSERT INTO orders (state) VALUES ('placed')").lastrowid
                db.execute("INSERT INTO outbox (key, value) VALUES (?, 'placed')", (f"order-{order}",))


if __name__ == "__main__":
    main()
