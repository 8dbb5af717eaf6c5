import tally

length = tally.total_length("one breakpoint hit")
counter = tally.Counter()
seen = counter.add("two words")
print(length, seen)
