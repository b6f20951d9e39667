"""The numbers that decide the signs of an intruder. The comments make the table in the reference."""

# A link is off the screen when a style moves it this many pixels.
OFF_SCREEN_PIXELS = 999
# Links that a script might yet show, since their box has a name, are a sign from this number.
DOUBTFUL_LINKS = 3
# A title is unrelated when it has this many new words, of which less than this share is in the old title or the page.
TITLE_WORDS = 3
RELATED_SHARE = 0.4
# Japanese runs its words together, so this many characters of katakana and kanji count as enough words.
TITLE_CHARACTERS = 8
# So many new pages of one folder may be a flood. It is one when this many of them share nothing with the templates.
FLOOD_PAGES = 20
STRANGE_PAGES = 2
# A page belongs to the site's templates when it has this many of their links, or of their pieces of text.
SHARED_PARTS = 2
# Googlebot is shown other text when this amount, and this share of what it reads, is shown to no visitor.
CLOAKED_TEXT = 200
CLOAKED_SHARE = 0.25
# A site that keeps Googlebot's name out is asked with it again after this many days.
KEPT_OUT_DAYS = 7
