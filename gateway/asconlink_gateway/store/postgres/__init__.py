"""Keys and readings in PostgreSQL, where several gateways share them. Only a site that asks for it imports this."""
