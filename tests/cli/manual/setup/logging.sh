orders
