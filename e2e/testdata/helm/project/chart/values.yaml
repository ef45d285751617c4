image: none
note: default
