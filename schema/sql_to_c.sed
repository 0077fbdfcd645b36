# Turns each line of a .sql file into a C string literal.
s/[\\"]/\\&/g
s/.*/"&\\n"/
