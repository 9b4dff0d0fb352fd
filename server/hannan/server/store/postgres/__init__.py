"""The store as the schema `hannan` of a PostgreSQL database, which any number of servers may share."""
