"""The database: schema, migrations, queries and retention."""
