mod fitting;
mod properties;
