"""`--port virtual`: a MicroPython board, its fake chips, and a hand that presents odours."""
