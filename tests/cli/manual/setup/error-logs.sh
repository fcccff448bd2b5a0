orders
echo '3,North Mill,TBD' >>orders.csv
exits 3 'rowkeep load'
