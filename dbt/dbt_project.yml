name: erduck
version: "1.0.0"
macro-paths: [macros]
