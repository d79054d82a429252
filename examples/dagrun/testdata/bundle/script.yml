extract: [{values: {row_count: 3}}]
