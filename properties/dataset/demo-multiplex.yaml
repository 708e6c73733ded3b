walk_schemas: [user-item-user, item-user-item]
