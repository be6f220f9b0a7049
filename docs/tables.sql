-- The tables that the examples in sql.md read.
CREATE TABLE crm AS FROM (VALUES
    (1, 'Harwick Engineering Ltd', '14 Foundry Lane', 'Leeds', '0113 496 0721'),
    (2, 'Lumen Bakery', '2 Mill Street', 'York', '01904 555 182'),
    (3, 'Okafor & Daughters Solicitors', '88 Castle Road', 'Durham', '0191 498 0334'),
    (4, 'Pennine Cycle Works', '7 Canal Wharf', 'Skipton', NULL),
    (5, 'Brightwater Dental Clinic', '310 Harbour View', 'Whitby', '01947 555 906')
) t(id, name, street, town, phone);

CREATE TABLE billing AS FROM (VALUES
    ('B-17', 'HARWICK ENGINEERING LIMITED', '14 Foundry Ln, Leeds', '01134960721'),
    ('B-23', 'Tessaly Motors', '51 Ring Road, Hull', '01482555470'),
    ('B-31', 'Okafor and Daughters', '88 Castle Rd, Durham', '01914980334'),
    ('B-46', 'Penine Cycle Works', '7 Canal Wharf, Skipton', '01756555213')
) t(account_id, company, address, telephone);

CREATE TABLE known_links AS FROM (VALUES (1, 'B-17'), (3, 'B-31'), (4, 'B-46')) t(a_id, b_id);

CREATE TABLE customers AS FROM (VALUES
    (1, 'Margaret Ellison', 'm.ellison@example.com', 'Leeds', DATE '1971-04-09'),
    (2, 'Tomasz Wieczorek', 'tomaszw@example.org', 'Bristol', DATE '1988-03-05'),
    (3, 'Margret Ellison', 'm.ellison@example.com', NULL, DATE '1971-04-09'),
    (4, 'Priya Raman', 'priya.raman@example.net', 'Cardiff', DATE '1994-11-27'),
    (5, 'WIECZOREK, Tomasz', NULL, 'Bristol', DATE '1988-03-05'),
    (6, 'Daniel Achterberg', 'dan.a@example.com', 'Norwich', DATE '1962-08-16')
) t(id, name, email, city, born);
