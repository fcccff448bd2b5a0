rowkeep load examples/orders/orders.csv shop.db --create --rejects-ok
# Nobody has corrected the file.
exits 3 'rowkeep replay'
