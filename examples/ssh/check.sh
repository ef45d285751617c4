# A real release would restart the service here, and ask it how it is.
if ! grep -Eqx 'workers = [1-9][0-9]*' shop.conf; then
	echo "shop.conf needs at least one worker" >&2
	exit 1
fi
echo "shop.conf is sound"
