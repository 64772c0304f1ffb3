"""The English words that decide whether a full stop ends a sentence."""

# A name or an example follows these, so they end no sentence.
LEADING = """
    mr mrs ms messrs mme mlle dr drs prof fr rev hon sen rep gov pres gen col maj capt lt sgt cpl
    adm cmdr supt insp det atty mt vs v cf e.g i.e viz
"""

# Abbreviations only in front of a number; elsewhere ordinary words.
NUMBERING = """
    no nos n° nº p pp pg fig figs vol vols ch chap sec sect art eq ref op pt ep ext tel est ca
    mar may sat sun min max para rm apt
"""

# These end a sentence only in front of a word from STARTERS.
TRAILING = """
    etc al co corp inc ltd bros llc plc jr sr esq st ste ave blvd rd ft dept univ assn govt approx
    appx avg misc jan feb apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri
    ph.d ed eds lb lbs oz hr hrs yr yrs mos sq calif fla conn feat resp incl
"""

STARTERS = """
    a after all also although an and another any anyway are as at because before both but can could
    did do does during each even every first for from had has have he her here his how however i if
    in is it its just let many maybe most my no not now of oh on once one or other our overall
    perhaps please she should since so some still such thank thanks that the their then there these
    they this those though to today unfortunately was we well were what when where which while who
    why will with would yes yet you your
"""
