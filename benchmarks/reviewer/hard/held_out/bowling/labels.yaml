"twenty gutter balls": true
"a spare": true
"a strike followed by 3 and 4": false
"twelve strikes": true
"two rolls in a frame that add up to more than 10": true
"rolling after the last frame": false
"the score of an unfinished game": true
"a spare in the tenth frame": false
"pins is at most 10": true
"running totals never decrease": false
