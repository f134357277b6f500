# Unpacked and not installed, since the package would start a server on the host.
apt-get -qq download prometheus
dpkg-deb --extract prometheus_*.deb root
cp root/usr/bin/{prometheus,promtool} "$OUT/"
