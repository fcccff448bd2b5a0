orders
gzip <orders.csv >2026-01.csv.gz
after large.csv '[[ $(wc -l <large.csv) == 2 ]]'
