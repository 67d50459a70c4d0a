sharding = types
