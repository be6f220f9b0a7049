"""Link two customer lists and deduplicate a supplier list, with no labels and no settings."""

import erduck

con = erduck.connect()

# The two systems share no key, no column name and no format.
con.execute("""
    CREATE TABLE crm AS FROM (VALUES
        (1, 'Margaret', 'Okafor',    DATE '1961-04-17', '14 Larch Avenue',   'Leeds',     '0113 496 0172'),
        (2, 'Daniel',   'Okafor',    DATE '1989-11-02', '14 Larch Avenue',   'Leeds',     '0113 496 0172'),
        (3, 'Zoë',      'Lindqvist', DATE '1994-07-23', '3 Quayside Walk',   'Bristol',   '0117 496 0455'),
        (4, 'Rajesh',   'Menon',     DATE '1978-01-30', '208 Foundry Road',  'Sheffield', '0114 496 0831'),
        (5, 'Thomas',   'Whitcombe', DATE '1955-09-14', '61 Abbey Street',   'Reading',   NULL),
        (6, 'Aoife',    'Brennan',   DATE '1983-03-05', '9 Tollgate Lane',   'Cardiff',   '029 2018 0644'),
        (7, 'Lucas',    'Ferreira',  DATE '2000-12-19', '77 Observatory Way', 'Leeds',    '0113 496 0908')
    ) t(id, first_name, last_name, born, street, city, phone);

    CREATE TABLE billing AS FROM (VALUES
        ('B-101', 'LINDQVIST, ZOE',    '23/07/1994', '3 Quayside Wk, Bristol',      '01174960455'),
        ('B-102', 'OKAFOR, MARGRET',   '17/04/1961', '14 Larch Ave, Leeds',         '01134960172'),
        ('B-103', 'WHITCOMBE, TOM',    '14/09/1955', '61 Abbey St, Reading',        'N/A'),
        ('B-104', 'MENON, RAJESH',     '30/01/1978', '5 Cutlers Court, Sheffield',  '01144960831'),
        ('B-105', 'HALVORSEN, INGRID', '08/06/1970', '42 Signal Hill, Bristol',     '01174960213'),
        ('B-106', 'BRENNAN, CIARAN',   '27/10/1981', '9 Tollgate Ln, Cardiff',      '02920180644')
    ) t(account_id, holder, date_of_birth, address, telephone);

    CREATE TABLE suppliers AS FROM (VALUES
        (1, 'Pellam Packaging Ltd',     '12 Canal Road, Derby',       'orders@pellam.example'),
        (2, 'Norcott & Daughters',      '88 Mill Street, Stroud',     'hello@norcott.example'),
        (3, 'PELLAM PACKAGING LIMITED', '12 Canal Rd, Derby',         NULL),
        (4, 'Ashgrove Dairy',           'Ashgrove Farm, Ludlow',      'milk@ashgrove.example'),
        (5, 'Norcott and Daughters',    '88 Mill St, Stroud',         'hello@norcott.example'),
        (6, 'Vireo Lighting',           '4 Exchange Square, Glasgow', 'sales@vireo.example'),
        (7, 'Pelham Packaging',         '12 Canal Road, Derby',       'orders@pellam.example')
    ) t(id, name, address, email);
""")

print("Customers who are in both systems:")
con.sql("""
    SELECT a_id, b_id, round(score, 2) AS score, a.first_name || ' ' || a.last_name AS crm, b.holder AS billing
    FROM er_link('crm', 'billing')
    ORDER BY a_id
""").show()

print("Suppliers, each listed once:")
con.sql("""
    SELECT entity_id, list(record.name ORDER BY id) AS names
    FROM er_dedupe('suppliers')
    GROUP BY entity_id
    ORDER BY entity_id
""").show()
