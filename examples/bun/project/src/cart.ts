// TODO: handle an empty cart
