import heat

print(heat.warm(21))
