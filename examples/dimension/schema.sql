create table dim_customer (
    version    integer primary key,
    id         integer not null,
    city       varchar(40),
    valid_from date not null,
    valid_to   date
);
create unique index current_customer on dim_customer (id) where valid_to is null;
