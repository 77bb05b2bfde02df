repo:
  namespace: faltung
