install(TARGETS pleach)
