printf 'id,amount\n1,2.50\n' > orders.csv
