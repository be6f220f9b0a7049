CREATE TABLE crm(id, name, town, land, vat, opened) AS VALUES
    (1, 'Lumen Bakery Ltd', 'York', 'uk', 'GB 333', '04/03/2005'),
    (2, 'Harrow and Finch', 'Leeds', 'uk', NULL, '21/11/1998'),
    (3, 'Nordlicht Optik GmbH', 'Kiel', 'de', 'DE 771', '15/06/2011'),
    (4, 'Quayside Motors', 'Hull', 'uk', NULL, '30/01/2016'),
    (5, 'Tern Analytics', 'Bath', 'uk', 'GB 905', NULL),
    (6, 'Pellworm Reederei', 'Husum', 'de', NULL, '02/09/1974');
CREATE TABLE billing(id, company, city, land, vat, since) AS VALUES
    ('a', 'LUMEN BAKERY', 'York', 'uk', NULL, DATE '2005-03-04'),
    ('b', 'Harow & Finch', 'Leeds', 'uk', 'GB 120', DATE '1998-11-21'),
    ('c', 'NLO Handel', 'Hamburg', 'de', 'DE771', NULL),
    ('d', 'Quayside Motors', 'Hull', 'uk', NULL, DATE '2016-01-30'),
    ('e', 'Osprey Print', 'Ely', 'uk', 'GB 447', DATE '2020-05-05'),
    ('f', 'Inselfracht', 'Husum', 'de', NULL, NULL);
CREATE TABLE answers(a_source, a_id, b_source, b_id, is_match) AS VALUES
    ('crm', 6, 'billing', 'f', true), ('crm', 4, 'billing', 'd', false);
