"""The numbers of the daily reading of Search Console."""

# A property has this many pages inspected in a day, a tenth of its quota, by all the products that share it.
DAILY_INSPECTIONS = 200
# Google is asked about this many pages of each group, the same ones from day to day.
SAMPLE_SIZE = 9
# What Google reports of a sample counts together within this many days, since it crawls some pages seldom.
SAMPLE_DAYS = 28
# A submitted sitemap that Google has not fetched after this many days is one that it cannot read.
SITEMAP_PATIENCE_DAYS = 7
