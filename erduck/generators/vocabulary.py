"""Real words that several domains share, the most common first."""


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def paired(text: str) -> dict[str, str]:
    return dict(item.split("=") for item in listed(text))


GIVEN_NAMES = listed("""
    James, Maria, John, Mary, Michael, Anna, David, Elizabeth, Robert, Sarah, William, Jennifer, Thomas, Laura, Daniel,
    Susan, Mohammed, Patricia, Richard, Margaret, Joseph, Katherine, Christopher, Rebecca, José, Emma, Andrew, Julia,
    Peter, Fatima, Anthony, Sofia, Paul, Helen, Matthew, Victoria, Stephen, Jessica, Wei, Priya, Alexander, Olivia,
    Benjamin, Deborah, Nicholas, Chloé, Edward, Hannah, Samuel, Grace, Carlos, Aisha, Mark, Jane, Timothy, Joan, Ivan,
    Yuki, Charles, Ingrid, Omar, Lucía, Kenneth, Mei, Jürgen, Amara, Rahul, Zoë, Luca, Nadia, Kwame, Elena, Hiroshi
""")
NICKNAMES = paired("""
    James=Jim, John=Jack, Michael=Mike, David=Dave, Elizabeth=Liz, Robert=Bob, William=Bill, Jennifer=Jenny, Thomas=Tom,
    Daniel=Dan, Susan=Sue, Mohammed=Muhammad, Patricia=Pat, Richard=Rick, Margaret=Maggie, Joseph=Joe, Katherine=Kate,
    Christopher=Chris, Rebecca=Becky, Andrew=Andy, Peter=Pete, Anthony=Tony, Matthew=Matt, Victoria=Vicky, Edward=Ed,
    Stephen=Steve, Jessica=Jess, Alexander=Alex, Benjamin=Ben, Deborah=Debbie, Nicholas=Nick, Samuel=Sam, Timothy=Tim,
    Charles=Charlie, Kenneth=Ken, Sofia=Sophia, Sarah=Sara
""")
SURNAMES = listed("""
    Smith, García, Jones, Wang, Brown, Müller, Taylor, Kumar, Lee, Martin, Wilson, Nguyen, Silva, Davies, Khan, Rossi,
    Evans, Kim, Walker, Novak, Wright, Patel, Clarke, López, Hall, Chen, O'Brien, Andersson, Hughes, Okafor, Edwards,
    Sato, Turner, Dubois, Cooper, Kowalski, Murphy, Cohen, van der Berg, Morgan, Petrov, McDonald, Hansen, Yilmaz
""")
NAME_WORDS = listed("""
    park, green, high, north, mill, church, oak, station, river, victoria, new, king, bridge, west, lake, market, hill,
    south, spring, queen, maple, castle, east, meadow, cedar, harbour, union, garden, forest, golden, crown, willow,
    summit, valley, star, royal, blue, stone, central, silver, orchard, atlas, beacon, pioneer, phoenix, anchor, apex,
    horizon, liberty, metro, eagle, falcon, compass, heritage, sterling, granite, coastal, alpine, prime, lantern
""")
ABBREVIATIONS = paired("""
    street=st, road=rd, avenue=ave, lane=ln, drive=dr, boulevard=blvd, place=pl, court=ct, square=sq, terrace=ter,
    north=n, south=s, east=e, west=w, saint=st, mount=mt, apartment=apt, suite=ste, limited=ltd, incorporated=inc,
    corporation=corp, company=co, and=&, international=intl, national=natl, brothers=bros, services=svcs, group=grp,
    engineering=eng, manufacturing=mfg, technology=tech, management=mgmt, associates=assoc, association=assn,
    university=univ, institute=inst, department=dept, centre=ctr, society=soc, hospital=hosp, laboratory=lab,
    journal=j, proceedings=proc, conference=conf, transactions=trans, review=rev, research=res, symposium=symp,
    black=blk, white=wht, silver=slv, stainless=ss, wireless=wl, with=w/, pack=pk, professional=pro, restaurant=rest
""")
MONTHS = listed("January, February, March, April, May, June, July, August, September, October, November, December")
MAIL_HOSTS = listed("postbox.example, mail.example, inbox.example, webmail.example, fastnet.example, letters.example")
