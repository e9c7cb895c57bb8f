recipients:
  bank:
    - acct_office_rent
    - acct_payroll
