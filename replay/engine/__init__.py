"""How replay decides: route, compare, bind, order, account. No I/O happens here."""
