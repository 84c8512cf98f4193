add_layer(hunt USES oracle/check)
