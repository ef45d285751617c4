echo "<+artifact.image>" >> $OUT/trace
